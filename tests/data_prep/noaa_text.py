"""Reports written as NOAA does, without the product's help."""

import json
from datetime import timedelta

DAY = timedelta(days=1)
SPOTS = "2192 S14E06   248  2410 Fkc  20   58 Beta-Gamma-Delta"


def events_path(root, day):
    return root / f"solar_event_reports/{day:%Y}/{day:%m}/{day:%Y%m%d}events.txt"


def summary_path(root, day):
    return root / f"solar_region_summaries/{day:%Y}/{day:%m}/{day:%Y%m%d}SRS.txt"


def row(times, what="C1.7", region="2192", event="4600", source="G15  5   XRA  1-8A"):
    begin, peak, end = times.split()
    return f"{event:<9}{begin:>6}{peak:>7}{end:>10}  {source:<24}{what:<18}{region:<4}"


def write_events(root, day, *rows, created=None):
    head = [f":Product: {day:%Y%m%d}events.txt", f":Created: {created or day + 3 * DAY:%Y %b %d %H%M} UT"]
    head += [f":Date: {day:%Y %m %d}", "# Missing data: ////", ""]
    return write(events_path(root, day), [*head, *(rows or ["NO EVENT REPORTS."])])


def write_summary(root, day, *spots, plages=(), issued="0030"):
    lines = [f":Product: {day:%m%d}SRS.txt", f":Issued: {day:%Y %b %d} {issued} UTC", "#"]
    lines += ["I.  Regions with Sunspots.  Locations Valid at 2400Z", "Nmbr Location  Lo  Area  Z   LL   NN Mag Type"]
    lines += [*(spots or ["None"]), "IA. H-alpha Plages without Spots.", "Nmbr  Location  Lo", *(plages or ["None"])]
    lines += ["II. Regions Due to Return", "Nmbr Lat    Lo", "2170 N06    035"]
    return write(summary_path(root, day), lines)


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def write_quiet_days(root, last, count=17):
    for back in range(count):
        write_events(root, last - back * DAY)
    for back in range(4):
        write_summary(root, last - back * DAY, SPOTS)


def write_feeds(root, today):
    """SWPC's three feeds: region 2192 has an M2.5 at noon of each day before today."""
    write_summary(root, today, SPOTS).rename(write(root / "text/srs.txt", []))
    empty = dict.fromkeys(["area", "spot_class", "extent", "number_spots", "mag_class"])
    seen = {"observed_date": f"{today - 2 * DAY:%Y-%m-%d}", "latitude": -14}
    group = {"area": 900, "spot_class": "Ekc", "extent": 14, "number_spots": 30, "mag_class": "BG"}
    regions = [seen | group | {"region": 2192, "longitude": 19}, seen | empty | {"region": 2190, "longitude": -30}]
    write(root / "json/solar_regions.json", [json.dumps([*regions, seen | empty | {"region": 2, "longitude": None}])])
    events = []
    for back in range(1, 30):
        times = {"begin": "12:00", "max": "12:10", "end": "12:20"}
        event = {f"{name}_datetime": f"{today - back * DAY:%Y-%m-%d}T{time}:00" for name, time in times.items()}
        event |= {"bin": back, "type": "XRA", "observatory": "G18", "particulars1": "M2.5", "region": 2192}
        events += [event | {"status_text": "+"}, event | {"observatory": "G19", "particulars1": "M2.4"}]
        events.append(event | {"type": "RSP", "max_datetime": None, "particulars1": "III/2", "region": None})
    write(root / "json/edited_events.json", [json.dumps(events)])
    return root

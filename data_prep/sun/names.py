"""What JSOC's public archives call the images of the full disk, and which of them could serve a time step."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from data_prep.channels import CHANNELS, OBSERVATION_MINUTES, STEP_MINUTES, STEP_TOLERANCE_MINUTES, STEPS

ARCHIVED = tuple(name for name in CHANNELS if name != "continuum")
FIRST_IMAGES = datetime(2010, 5, 1)
REACH = 13  # minutes from a step; a file is taken up to 90 s before its name says, and must be within the tolerance


@dataclass(frozen=True)
class Series:
    pattern: str
    every: int  # minutes
    ahead: timedelta = timedelta(0)  # of UTC


TAI_AHEAD = timedelta(seconds=37)
# The definitive series, and the near-real-time one that stands in for the last days
AIA = (
    Series("aia/synoptic/{time:%Y/%m/%d/H%H00/AIA%Y%m%d_%H%M}_{channel:0>4}.fits", every=2),
    Series("aia/synoptic/nrt/{time:%Y/%m/%d/H%H00/AIA%Y%m%d_%H%M%S}_{channel:0>4}.fits", every=3),
)
HMI = (
    Series("hmi/fits/{time:%Y/%m/%d/hmi.M_720s.%Y%m%d_%H%M%S}_TAI.fits", every=60, ahead=TAI_AHEAD),
    Series("hmi/fits/{time:%Y/%m/%d/hmi.M_720s_nrt.%Y%m%d_%H%M%S}_TAI.fits", every=60, ahead=TAI_AHEAD),
)


@dataclass(frozen=True)
class Slot:
    """One channel at one time step, for the window that `opens` then."""

    opens: datetime
    channel: str
    step: int

    @property
    def time(self) -> datetime:
        return self.opens + timedelta(minutes=STEP_MINUTES[self.step] - OBSERVATION_MINUTES)

    @property
    def instrument(self) -> str:
        return "AIA" if self.channel.isdigit() else "HMI"

    def fits(self, taken: datetime) -> bool:
        return taken < self.opens and abs(taken - self.time) <= timedelta(minutes=STEP_TOLERANCE_MINUTES)

    def names(self) -> list[str]:
        """The files that could serve, the nearest first. None is from after the window opens."""
        if self.channel not in ARCHIVED or self.opens < FIRST_IMAGES:
            return []
        names = []
        for minutes in sorted(range(-REACH, REACH + 1), key=abs):
            time = self.time.replace(second=0) + timedelta(minutes=minutes)
            for series in AIA if self.instrument == "AIA" else HMI:
                if time.minute % series.every == 0 and self.fits(time - series.ahead):
                    names.append(series.pattern.format(time=time, channel=self.channel))
        return names


def archived_slots(opens: datetime, channels: tuple[str, ...]) -> list[Slot]:
    """Without the steps at which the archives never have a file."""
    slots = [Slot(opens, channel, step) for channel in channels for step in range(STEPS)]
    return [slot for slot in slots if slot.names()]


def parse_name(name: str) -> tuple[str, datetime] | None:
    """The channel and time of a file that is named as in the archives."""
    try:
        if aia := re.fullmatch(r"AIA(\d{8}_\d{4,6})_0*(\d+)\.fits", name):
            return aia[2], datetime.fromisoformat(aia[1])
        if hmi := re.fullmatch(r"hmi\.M_720s(?:_nrt)?\.(\d{8}_\d{6})_TAI\.fits", name):
            return "magnetogram", datetime.fromisoformat(hmi[1]) - TAI_AHEAD
    except ValueError:  # no such date
        pass
    return None

app_name: flarebench
header: ""
footer: ""
template: |
  usage: python -m flarebench.train [-m] [--config-dir DIR] [key=value ...]

  Train one run, or with commas a sweep: channel=94,211 model=densenet121
  The same command again skips finished runs and resumes the others.

    channel    94 131 171 193 211 304 335 1700 continuum magnetogram; 94+211; fused;
               noaa; 94+noaa
    darkening  corrected raw
    scenario   m_vs_0 c_vs_0 m_vs_c c_plus m_plus joint; x_plus, m5_plus, ...
    protocol   strict test_selected
    split      official cv chronological all
    data       a pack's folder, or demo

  Your own parts: +model._target_=mine.Net +model.hidden=16,32, and likewise loss,
  optimizer, scheduler, augment, logger and callbacks.NAME; +trainer.gradient_clip_val=1

  Presets, as key=name (any timm network: model.name=NAME):
  $APP_CONFIG_GROUPS
  All keys, with their values now:
  $CONFIG

policy_holds:
  fields:
    policy:
      required: true
      example: window_vs_cooling
      selector:
        text:
          multiple: true

allows:
  fields:
    action:
      required: true
      example: climate.set_hvac_mode
      selector:
        text:
    target:
      selector:
        target:
    data:
      example: "{hvac_mode: cool}"
      selector:
        object:
    policy:
      example: window_vs_cooling
      selector:
        text:
          multiple: true

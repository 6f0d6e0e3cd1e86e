reload:

analyze:
  fields:
    all:
      default: false
      selector:
        boolean:

replay:
  fields:
    policies:
      example: window_vs_cooling
      selector:
        text:
          multiple: true
    start:
      example: "2026-01-31 17:30:00"
      selector:
        datetime:
    end:
      example: "2026-02-07 17:30:00"
      selector:
        datetime:
    duration:
      selector:
        duration:
          enable_day: true
    limit:
      default: 100
      selector:
        number:
          min: 0
          max: 1000
          mode: box

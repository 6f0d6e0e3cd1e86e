# Rain is no leak, and a sprinkler's valve is not the stopcock.
integration:
  - ambient_station
  - bhyve
  - ecowitt
  - gardena_bluetooth
  - hydrawise
  - opensprinkler
  - rachio
  - rainbird
  - rainmachine
  - weatherflow
  - yardian

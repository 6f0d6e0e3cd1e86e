# Cars have locks, windows, thermostats and batteries too.
integration:
  - audiconnect
  - bmw_connected_drive
  - fordpass
  - kia_uvo
  - mbapi2020
  - myskoda
  - nissan_leaf
  - polestar_api
  - renault
  - starline
  - subaru
  - tesla_custom
  - tesla_fleet
  - teslemetry
  - tessie
  - toyota
  - volkswagencarnet
  - volvo

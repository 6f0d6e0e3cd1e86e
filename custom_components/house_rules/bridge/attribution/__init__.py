"""What really happens in the home: who does what, and the conflicts that come of it.

| Module | What it knows |
|---|---|
| `actors` | who is behind each of Home Assistant's contexts |
| `commands` | what each call asks of each entity, and whether the device follows |
| `blame` | who set the facts of a violation |
| `causes` | which of those changes started an episode |
| `patterns`, `lookout` | the live kinds of conflict as policies, and their monitor |
| `reports`, `sightings` | what has been seen, as findings |
"""

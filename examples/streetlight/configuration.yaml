# The smart streetlight of Tse, Yau, Chan, Lu and Chen, "Testing Context-Sensitive
# Middleware-Based Software Applications" (2004). It gives a visitor within five metres
# their favourite illuminance, wherever they stand. automations.yaml has the paper's
# fault, and scenarios.yaml finds it without saying what the illuminance should be.

input_number:
  favourite_illuminance:
    name: Favourite illuminance
    min: 0
    max: 10
  visitor_x:
    min: -10
    max: 10
  visitor_y:
    min: -10
    max: 10
  lamp_x:
    min: -10
    max: 10
  lamp_y:
    min: -10
    max: 10

automation: !include automations.yaml

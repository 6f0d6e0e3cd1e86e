exists:
  person: people
holds: person.state | default('unknown') == 'home'

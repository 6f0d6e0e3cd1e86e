exists:
  person: people
holds: person.state == 'home'

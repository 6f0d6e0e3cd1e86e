- id: house-rules
  name: House Rules
  description: Find automations that break a policy, fight each other or can never run
  entry: house-rules check
  args: [.]
  language: python
  language_version: python3.14
  # An edit to one file can bring a conflict in another, so the whole folder is read.
  pass_filenames: false
  files: \.(ya?ml|json)$|(^|/)\.storage/

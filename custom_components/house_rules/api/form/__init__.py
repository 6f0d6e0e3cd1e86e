"""The form of a policy. A field changes only its own keys of the policy's YAML."""

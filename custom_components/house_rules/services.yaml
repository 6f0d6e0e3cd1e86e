reload:

analyze:
  fields:
    all:
      default: false
      selector:
        boolean:

# A self-assessment. Home Assistant grades only the integrations that it ships.
rules:
  # Bronze
  action-setup: done
  appropriate-polling:
    status: exempt
    comment: Nothing is polled. State changes and registry edits are pushed to it.
  brands:
    status: done
    comment: The icon is in brand/, where a custom integration keeps it.
  common-modules:
    status: done
    comment: The base entity is in entity.py. There is no coordinator, as nothing is polled.
  config-flow: done
  config-flow-test-coverage: done
  dependency-transparency:
    status: done
    comment: python-sat has the MIT licence, and a public workflow builds it for PyPI.
  docs-actions: done
  docs-conditions: done
  docs-high-level-description: done
  docs-installation-instructions: done
  docs-removal-instructions: done
  docs-triggers: done
  entity-event-setup: done
  entity-unique-id: done
  has-entity-name: done
  runtime-data: done
  test-before-configure:
    status: exempt
    comment: There is no device or service to connect to.
  test-before-setup:
    status: exempt
    comment: >-
      There is nothing to connect to. A mistake in a policy is a repair, so that the
      other policies still run.
  unique-config-entry: done

  # Silver
  action-exceptions: done
  config-entry-unloading: done
  docs-configuration-parameters: done
  docs-installation-parameters: done
  entity-unavailable: done
  integration-owner:
    status: todo
    comment: The manifest's code owner is a placeholder.
  log-when-unavailable:
    status: exempt
    comment: >-
      There is no connection to lose. A policy's sensor is unavailable only while the
      policy cannot run, and a repair says why.
  parallel-updates: done
  reauthentication-flow:
    status: exempt
    comment: There are no credentials.
  test-coverage:
    status: todo
    comment: >-
      The rule asks for over 95% in every module. That is not measured, and part of
      the code runs only in child processes.

  # Gold
  devices: done
  diagnostics: done
  discovery:
    status: exempt
    comment: There is nothing on the network to discover.
  discovery-update-info:
    status: exempt
    comment: There is nothing on the network to discover.
  docs-data-update: done
  docs-examples: done
  docs-known-limitations: done
  docs-supported-devices:
    status: exempt
    comment: It reads any entity. docs/coverage.md lists the actions that it understands.
  docs-supported-functions: done
  docs-troubleshooting: done
  docs-use-cases: done
  dynamic-devices:
    status: exempt
    comment: There is one service device. Its sensors come and go with the policies.
  entity-category:
    status: done
    comment: Every entity is a primary one.
  entity-device-class:
    status: done
    comment: A policy's sensor is a problem sensor. No class fits the three counts.
  entity-disabled-by-default:
    status: exempt
    comment: No entity is noisy or of minor use.
  entity-translations:
    status: done
    comment: A policy's sensor has the name that the user gave the policy.
  exception-translations:
    status: todo
    comment: >-
      The actions' errors are translated. Those of the panel's commands and of the
      conditions are in English, as are the sentences of mistakes and findings.
  icon-translations: done
  reconfiguration-flow:
    status: exempt
    comment: The entry has no data. Starters can be chosen again in the options.
  repair-issues: done
  stale-devices:
    status: exempt
    comment: There is one service device. A deleted policy's sensor is removed.

  # Platinum
  async-dependency:
    status: exempt
    comment: python-sat does no I/O, and runs in a process of its own.
  inject-websession:
    status: exempt
    comment: It makes no HTTP requests.
  strict-typing:
    status: todo
    comment: >-
      The integration passes mypy --strict. The rule also asks that its requirements
      ship their types, and python-sat does not.

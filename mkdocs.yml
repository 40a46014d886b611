site_name: robotrial
site_description: Evaluate robot policies the way a clinical trial evaluates a treatment.
# Pages are plain files, so that site/index.html opens with no server.
use_directory_urls: false
hooks: [docs/generated.py]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# The site fetches nothing from the network: no fonts, and no `repo_url`, which asks for stars.
theme:
  name: material
  font: false
  features: [navigation.footer, navigation.tabs, navigation.sections, content.code.copy]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
extra_css: [manual.css]

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Home:
      - index.md
      - credits.md
  - Tutorials:
      - tutorials/first-study.md
      - tutorials/trained-policy.md
      - tutorials/own-policy.md
  - Concepts:
      - concepts/studies.md
      - concepts/faults.md
      - concepts/statistics.md
      - concepts/safety.md
      - concepts/limits.md
      - concepts/glossary.md
  - Guides:
      - Policies:
          - guides/model-servers.md
          - guides/lerobot.md
          - guides/one-gpu.md
          - guides/async.md
          - guides/programs.md
      - Real robots:
          - guides/droid.md
          - guides/own-script.md
          - guides/lerobot-robot.md
          - guides/preview.md
          - guides/console.md
          - guides/switching.md
      - Simulators:
          - guides/environments.md
          - guides/simulators.md
          - guides/workers.md
      - Designing a study:
          - guides/tasks.md
          - guides/outcome.md
          - guides/best.md
          - guides/paired-requests.md
          - guides/factors.md
          - guides/command-hold.md
          - guides/corrections.md
          - guides/safety-profile.md
      - Results:
          - guides/explore.md
          - guides/gate.md
          - guides/resuming.md
          - guides/importing.md
          - guides/record.md
          - guides/publishing.md
          - guides/export.md
      - Extending:
          - guides/own-host.md
          - guides/extending.md
  - Reference:
      - Interfaces:
          - reference/commands.md
          - reference/python.md
          - reference/console.md
      - What you write:
          - reference/study-file.md
          - reference/task-file.md
          - reference/fixture-file.md
          - reference/presets.md
          - reference/formulas.md
          - reference/input-limits.md
      - Policies:
          - reference/protocols.md
          - reference/lerobot.md
          - reference/programs.md
          - reference/corrections.md
      - Hosts:
          - reference/hosts/twin.md
          - reference/hosts/droid.md
          - reference/hosts/manual.md
          - reference/hosts/lerobot-robot.md
          - reference/hosts/environments.md
          - reference/hosts/libero.md
          - reference/hosts/robocasa.md
          - reference/hosts/vlabench.md
          - reference/host-process.md
      - Running:
          - reference/actions.md
          - reference/faults.md
          - reference/workers.md
      - Analysis:
          - reference/statistics.md
          - reference/safety.md
          - reference/designs.md
          - reference/pooling.md
      - What it writes:
          - reference/report.md
          - reference/report-data.md
          - reference/run-folder.md
          - reference/audit.md
          - reference/privacy.md
      - Results from elsewhere:
          - reference/importing.md
          - reference/record.md
          - reference/vla-benchmarking.md
  - Validation:
      - validation/verified.md
      - validation/benchmarks.md
      - validation/coverage.md
      - validation/stopping.md

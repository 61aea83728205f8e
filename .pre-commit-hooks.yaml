- id: raebyes
  name: RAEBYES
  description: Stops a commit that deletes an assertion, stubs real logic or fits the source to its tests.
  entry: raebyes gate
  language: python
  # The rules compare the whole change, deleted files included.
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0

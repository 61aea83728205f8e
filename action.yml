name: RAEBYES
description: Judges a pull request by its base's tests, and annotates every shortcut that it takes.
branding:
  icon: shield
  color: red

inputs:
  base:
    description: The commit to compare HEAD with. For a pull request's merge commit, its first parent by default.
    default: ""
  approve:
    description: The ids of findings to let pass, with spaces between them.
    default: ""
  conf:
    description: A conf in the place of the base's. Keep it where the pull request cannot change it.
    default: ""
  network:
    description: With "true", the checks may reach the network and the job's services.
    default: "false"
  python:
    description: Python 3.11 or later, for RAEBYES itself.
    default: python3

outputs:
  verdict:
    description: verified, review, unchanged, blocked or unverified.
    value: ${{ steps.judge.outputs.verdict }}
  outcome:
    description: passed, review, unchanged, failed, cheated or fault.
    value: ${{ steps.judge.outputs.outcome }}
  sarif:
    description: The path of the findings as SARIF.
    value: ${{ steps.judge.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Install RAEBYES
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      # With -I, no module of the pull request's stands in for venv or pip.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/raebyes"
        "$RUNNER_TEMP/raebyes/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
    - name: Judge
      id: judge
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        APPROVE: ${{ inputs.approve }}
        CONF: ${{ inputs.conf }}
        NETWORK: ${{ inputs.network }}
      run: |
        if [[ -z $BASE ]]; then
          if [[ $GITHUB_EVENT_NAME != pull_request || $(git rev-parse HEAD) != "$GITHUB_SHA" ]]; then
            echo "::error title=RAEBYES::HEAD is no pull request's merge commit, so give the input 'base'."
            exit 1
          elif ! BASE=$(git rev-parse -q --verify HEAD^1); then
            echo "::error title=RAEBYES::The base is not in this clone. Give actions/checkout 'fetch-depth: 2'."
            exit 1
          fi
        fi
        options=(--base "$BASE" --github --sarif "$RUNNER_TEMP/raebyes.sarif")
        read -ra ids <<<"${APPROVE//$'\n'/ }"
        for id in "${ids[@]}"; do options+=(--approve "$id"); done
        [[ -z $CONF ]] || options+=(--conf "$CONF")
        [[ $NETWORK != true ]] || options+=(--network)
        # The checks inherit the environment, in which these names may mean something else.
        exec env -u BASE -u APPROVE -u CONF -u NETWORK "$RUNNER_TEMP/raebyes/bin/raebyes" judge "${options[@]}"

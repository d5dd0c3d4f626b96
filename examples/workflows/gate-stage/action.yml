# A composite action around the gate. It has to pass on each input, and map each output.
name: Gate a stage
description: Deploys a stage of the assistant example and gates it. Needs an arm64 runner and a checkout.

inputs:
  stage:
    description: The stage's name.
    required: true
  role-arn:
    description: The role to assume.
    required: true
  region:
    description: The AWS region.
    required: true
  threshold:
    description: The lowest passing score.
    default: "0.8"
  repeats:
    description: Runs of each scenario.
    default: "1"

outputs:
  verdict:
    description: pass, fail or inconclusive.
    value: ${{ steps.gate.outputs.verdict }}
  scores:
    description: Each evaluator's score, as JSON.
    value: ${{ steps.gate.outputs.scores }}
  report:
    description: The path of report.json.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
    - run: pip install -r examples/assistant/infra/requirements.txt
      shell: bash
    - uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
      with:
        role-to-assume: ${{ inputs.role-arn }}
        aws-region: ${{ inputs.region }}
    - name: Deploy
      shell: bash
      working-directory: examples/assistant
      env:
        STAGE: ${{ inputs.stage }}
      run: npx --yes aws-cdk@2.1149.0 deploy -c "stage=$STAGE" --require-approval never --outputs-file outputs.json
    - uses: OWNER/agentcore-eval-action@v1
      id: gate
      with:
        cdk-outputs: examples/assistant/outputs.json
        dataset: examples/assistant/suite.yaml
        threshold: ${{ inputs.threshold }}
        repeats: ${{ inputs.repeats }}
        comment-key: ${{ inputs.stage }}
    - name: Take down an earlier pass
      if: failure() || cancelled()
      uses: OWNER/agentcore-eval-action@v1
      with:
        withdraw: true
        comment-key: ${{ inputs.stage }}

description: What only a reader can decide. These gate once `agentcore-eval admit` has admitted the judge.
judge: us.anthropic.claude-sonnet-4-6
sources:
  textbook: ../sources/textbook.yaml
assertions:
  - id: explanation.object
    claim: The explanation describes the object as the question does.
    items: /artifacts/lesson/questions/*
    evidence: explanation
    context: text
    facts: textbook/conventions
    also_passes: A measure derived from a given one, such as a radius from a diameter.
    not_applicable_when: The question is about no shape or physical object.

  - id: explanation.derivation
    claim: Each calculation in the explanation gives the value that is written after it.
    items: /artifacts/lesson/questions/*
    evidence: explanation
    context: text
    facts: textbook/conventions
    also_passes:
      - Steps in another order.
      - Several steps joined in one expression.

  - id: explanation.conclusion
    claim: The value in the explanation's conclusion is the one that its working arrives at.
    items: /artifacts/lesson/questions/*
    evidence: explanation
    context: [text, answer]
    also_passes: A conclusion that rounds the value, if it says so.

  - id: practice.on-objective
    claim: Solving the question takes the skill that the lesson's objective names.
    items: /artifacts/lesson/questions/*
    evidence: text # a title that names the skill shows nothing
    context: [/artifacts/lesson/title, /artifacts/lesson/objective]

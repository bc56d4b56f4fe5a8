# pre-commit has no `jsonl` type. `.json` is for the agents that save one document.
# `--skip-others` passes over the JSON and JSONL files that are no transcripts.
# pre-commit runs hooks in parallel by itself, hence `--jobs 1`.
- id: transcript-doctor
  name: transcript-doctor
  description: Fail on agent transcripts that lose history on resume.
  entry: transcript-doctor scan --jobs 1 --skip-others
  language: python
  files: '\.jsonl?$'

- id: transcript-doctor-repair
  name: transcript-doctor-repair
  description: Apply the safe repairs to damaged agent transcripts.
  entry: transcript-doctor repair --jobs 1 --skip-others
  language: python
  files: '\.jsonl?$'

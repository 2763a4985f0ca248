- id: gateway-breaking
  name: gateway breaking
  description: Stop changes to schemas and contracts that break readers or stored data.
  entry: gateway breaking
  args: [".", "--against", ".git#ref=HEAD"]
  language: python
  pass_filenames: false
  # pre-commit leaves deleted files out of its list, and a deletion is a finding.
  always_run: true

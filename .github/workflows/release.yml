# This workflow passes actionlint, and has not been run on GitHub.
# It keeps the wheel, the image and the chart as the run's artifact, and publishes nothing.
name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0
      - name: Build the wheel, and check that it has the tag's version
        run: |
          python -m pip install --constraint constraints.txt build
          python -m build --wheel
          ls dist/*-"${GITHUB_REF_NAME#v}"-py3-none-any.whl
      - name: Build the image, and run the demo in it
        run: |
          image="kafka-contract-gateway:${GITHUB_REF_NAME#v}"
          docker build --tag "$image" .
          docker run --rm "$image" demo --seconds 5
          docker save --output "dist/kafka-contract-gateway-${GITHUB_REF_NAME#v}.image.tar" "$image"
      - name: Package the chart
        run: helm package helm --version "${GITHUB_REF_NAME#v}" --app-version "${GITHUB_REF_NAME#v}" --destination dist
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
          if-no-files-found: error

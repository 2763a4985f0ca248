global:
  region: north
gateway:
  deployment: {enabled: false}

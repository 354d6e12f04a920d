apiVersion: v2
name: riskwarden
description: Forecasts software projects' success and failures from tracker and test events.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"

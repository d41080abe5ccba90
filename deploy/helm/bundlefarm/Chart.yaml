apiVersion: v2
name: bundlefarm
description: A distributed build farm for deterministic game asset bundles
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

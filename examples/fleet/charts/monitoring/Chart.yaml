apiVersion: v2
name: monitoring
version: 0.9.0

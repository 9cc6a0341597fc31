apiVersion: v2
name: ingress
version: 1.0.0

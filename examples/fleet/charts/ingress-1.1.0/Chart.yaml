apiVersion: v2
name: ingress
version: 1.1.0

apiVersion: v2
name: dns
version: 2.3.0

apiVersion: v2
name: agtsbx
description: A server that runs agents' commands in sandboxes
version: 0.1.0
appVersion: 0.1.0

reconcile:
  concurrency: 4

#!/bin/sh
# Starts Hyve from ../lib/hyve, wherever the two have been put and whatever links lead here.
self=$0
case $self in */*) ;; *) self=./$self ;; esac
while [ -L "$self" ]; do
  target=$(readlink "$self")
  case $target in /*) self=$target ;; *) self=${self%/*}/$target ;; esac
done
lib=$(CDPATH='' cd -P -- "${self%/*}/../lib/hyve" && pwd) || exit 1

DENO_NO_UPDATE_CHECK=1 exec "$lib/deno" run --quiet --no-prompt @FLAGS@ "$lib/main.js" "$@"

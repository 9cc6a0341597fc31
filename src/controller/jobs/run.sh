#!/bin/sh
# The first process of a Job's container: run JOB log|withhold|relay
#
# Lines that begin with the Job's name are for the controller. Only /bin/sh, cat, chmod, ln, mkdir,
# sleep and tail are asked of the image.
job=$1
exec 4>&1

# A pod's log merges both streams, and only standard output may give outputs. The loop ends at the
# last line rather than at the end of input, which a daemon that the script left would hold open.
indent_errors() {
  trap '' TERM
  while IFS= read -r line; do
    case $line in
      "$job exit "*)
        printf '%s\n' "$line"
        return "${line##* }"
        ;;
      HYVE_*) printf ' %s\n' "$line" ;;
      *) printf '%s\n' "$line" ;;
    esac
  done
  return 1
}

log() {
  trap : TERM
  {
    trap : TERM
    /bin/sh /hyve/in/start >&4
    ending="$job exit $?"
    printf '\n%s\n' "$ending" >&4
    printf '\n%s\n' "$ending"
  } 2>&1 | indent_errors >&2
}

# Nothing that auth prints reaches the log. The controller fetches it, then deletes the Job.
withhold() {
  /bin/sh /hyve/in/start >/hyve/private/output 2>&1
  echo "$job relay $?"
  sleep 300
}

case $2 in
  relay)
    tail -n 20 /hyve/private/output
    printf '\n%s kubeconfig\n' "$job"
    [ ! -f /hyve/private/KUBECONFIG ] || cat /hyve/private/KUBECONFIG
    exit
    ;;
  log) log & ;;
  withhold) withhold & ;;
esac

# A container's first process gets SIGTERM alone, and only if it asks for it.
trap 'trap "" TERM; kill -s TERM 0; wait $!; exit 143' TERM
wait $!

#!/usr/bin/env bash
# Runs a launcher on the first of two machines, which are network namespaces that a veth pair joins.
# Start it in new namespaces: unshare --net --uts two_machines.sh COMMAND...
# The launcher calls this file again in place of ssh. It exits with 77 if the kernel refuses a step.
set -u
PATH=$PATH:/usr/sbin:/sbin

if [[ -n ${SECOND_MACHINE:-} ]]; then
    while [[ $1 == -* ]]; do shift; done
    shift # the host
    exec nsenter --target "$SECOND_MACHINE" --net --uts sh -c "$*"
fi

# The second machine lasts until this script's end closes its input.
coproc SECOND { exec unshare --net --uts sh -c 'hostname second && echo ready && exec cat'; }
second=$!
read -r -u "${SECOND[0]}" || exit 77
there() { nsenter --target "$second" --net "$@"; }
hostname first &&
    ip link add wire type veth peer name wire netns "$second" &&
    ip address add 192.0.2.1/24 dev wire && there ip address add 192.0.2.2/24 dev wire &&
    ip link set lo up && there ip link set lo up &&
    ip link set wire up && there ip link set wire up || exit 77

# A link takes a moment to come up, and MPI passes over one that has not.
until [[ $(ip link show wire) == *"state UP"* && $(there ip link show wire) == *"state UP"* ]]; do
    ((SECONDS < 30)) || exit 77
    sleep 0.05
done

SECOND_MACHINE=$second "$@" || exit
echo "bytes received: $(awk '$1 == "wire:" { print $2 }' /proc/net/dev)"

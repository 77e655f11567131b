// Package faults holds only tests. They run the freshet binary against Apache
// Kafka and redis-server, disturb it, and then compare what it stored with a
// plain computation from the events that were sent.
//
// They need Linux and the variables that .ci/servers prints, and skip without.
// FRESHET_FAULTS=long runs the long form, FRESHET_FAULTS_SEED picks other events
// and moments, and FRESHET_MEASURE runs the measurements. See docs/operations.md.
package faults

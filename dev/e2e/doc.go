// Package e2e tests Mosaic through its programs. Pi, bubblewrap, Temporal and the journal are real in
// every test, and only the model is scripted.
package e2e

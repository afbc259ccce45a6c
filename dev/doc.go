// Package dev holds the scripts that run the test servers, and a test that
// reaches each server through its driver. See docs/testing.md.
package dev

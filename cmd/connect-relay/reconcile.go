package main

type reconcileCommands struct{}

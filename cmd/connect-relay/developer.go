package main

type developerCommands struct{}

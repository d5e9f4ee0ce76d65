"""The command's settings for threads, memory and garbage collection shorten the tests too."""

from regreport.cli.process import tune_process

tune_process()

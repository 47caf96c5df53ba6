name: googlenet

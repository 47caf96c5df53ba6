name: stats

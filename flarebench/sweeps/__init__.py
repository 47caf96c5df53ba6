"""Many runs: spreading them over devices and showing how they fare."""

"""Many runs side by side: ablations, tuning and paired tests."""

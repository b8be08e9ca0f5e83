"""Playing an exported model and scoring its episodes. Nothing here needs PyTorch."""

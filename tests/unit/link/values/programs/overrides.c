int hook(int x) { return x + 100; }
int setting = 2;

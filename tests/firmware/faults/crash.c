// So must a fault of the processor.
int main(void) { __builtin_trap(); }

/* The BBC micro:bit's nRF51822: a Cortex-M0. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
REGION_ALIAS("BOOT", FLASH);
stack_size = 4K;
clock_megahertz = 16;
INCLUDE sections.ld

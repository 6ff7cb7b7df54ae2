/* Arm's MPS2 with the AN386 image: a Cortex-M4. Its code memory stands for flash. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x21000000, LENGTH = 16M
}
REGION_ALIAS("BOOT", FLASH);
stack_size = 256K;
clock_megahertz = 25;
INCLUDE sections.ld

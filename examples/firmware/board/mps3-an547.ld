/* Arm's MPS3 with the AN547 image: a Cortex-M55, which boots from its tightly coupled memory. */
MEMORY {
    BOOT (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    FLASH (rx) : ORIGIN = 0x28000000, LENGTH = 8M
    RAM (rw) : ORIGIN = 0x21000000, LENGTH = 4M
}
stack_size = 256K;
clock_megahertz = 32;
INCLUDE sections.ld

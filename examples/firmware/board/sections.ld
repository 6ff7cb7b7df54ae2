/* Where each part of a program goes. A board's script gives the regions, stack_size and clock_megahertz. */
ENTRY(on_reset)

SECTIONS {
    .vectors : { KEEP(*(.vectors)) } > BOOT
    /* A program may ask how much of these two is net.o's. */
    .text : {
        net_code_start = .; *net.o(.text .text.*) net_code_end = .;
        *(.text .text.*) KEEP(*(.init)) KEEP(*(.fini))
    } > FLASH
    .rodata : {
        net_constants_start = .; *net.o(.rodata .rodata.*) net_constants_end = .;
        *(.rodata .rodata.*)
    } > FLASH
    .ARM.extab : { *(.ARM.extab*) } > FLASH
    .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } > FLASH
    .init_array : ALIGN(4) {
        __init_array_start = .;
        KEEP(*(SORT(.init_array.*) .init_array))
        __init_array_end = .;
    } > FLASH

    /* The stack comes first, so that an overflow leaves RAM instead of damaging the data. */
    .stack (NOLOAD) : { stack_limit = .; . += stack_size; stack_top = .; } > RAM
    .data : ALIGN(8) { data_start = .; *(.data .data.*) data_end = .; } > RAM AT> FLASH
    data_in_flash = LOADADDR(.data);
    .bss (NOLOAD) : { __bss_start__ = .; *(.bss .bss.* COMMON) . = ALIGN(8); __bss_end__ = .; } > RAM AT> RAM
    end = .;
    __end__ = .;
    heap_limit = ORIGIN(RAM) + LENGTH(RAM);

    /DISCARD/ : { *(.fini_array*) }
}

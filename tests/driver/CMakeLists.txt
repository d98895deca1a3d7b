ebbtide_tests(driver ebbtide_driver)

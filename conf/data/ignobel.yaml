# The 3,414 titles of Shani, Borenstein and Shahaf (2021).
name: ignobel

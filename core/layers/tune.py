P = dict(n=48, radius=20., sure=2., sig=9., chroma=1.5, cnt=1., eps=3e-4, trust=14., own=2., clip=6., band=7, wc=2., ws=1., wd=1., self=1, sdmin=0.5, sdk=2., deps=0.03, dpos=1., er=7, di=3,
 l1=.3,l2=.3,l3=2.,lt=.7,sc=12.,thr=5.,fine=True, rk=8., rblur=1.2, rtrust=25., rwc=2., meps=30., mlam=.05, mband=3., mit=20, msoft=.6)
